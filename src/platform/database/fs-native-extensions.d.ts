declare module 'fs-native-extensions' {
  /** Takes an exclusive lock on an open file, or returns false if another has one. */
  export function tryLock(fileDescriptor: number): boolean;
}
