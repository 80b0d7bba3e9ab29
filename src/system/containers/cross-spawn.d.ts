// The one file of cross-spawn that we bundle. The rest is not used, because its search for a
// command changes the working folder.
declare module 'cross-spawn/lib/util/escape.js' {
  export function batchCommand(file: string): string;
  export function batchArgument(text: string): string;
}
