/** The plain fields of the error that a call throws or rejects with. Fails if it does neither. */
export async function failureOf(call) {
  try {
    await call();
  } catch (error) {
    return { ...error, name: error.name, message: error.message };
  }
  throw new Error(`Expected a failure of ${call}`);
}
