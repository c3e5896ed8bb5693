import { hash, randomBytes, timingSafeEqual } from 'node:crypto';

export function generateSecret(prefix: string): string {
  return `${prefix}${randomBytes(32).toString('base64url')}`;
}

/** Enough to store a generated secret by: 256 random bits cannot be guessed, however fast the hash. */
export function sha256(text: string): string {
  return hash('sha256', text);
}

/** Takes as long however much of the guess is right. */
export function isSameSecret(guess: string, secret: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(guess)), Buffer.from(sha256(secret)));
}
