// Stops a build on a system that has no back end, before a compiler gets to complain of Linux's
// headers. Android is a Linux.
if (!['linux', 'android', 'darwin', 'win32'].includes(process.platform)) {
  console.error(
    `proctable cannot be built on ${process.platform}. Only Linux, macOS and Windows are supported.`,
  );
  process.exit(1);
}
