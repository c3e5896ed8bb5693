/** A user who pays after another, such as its partner. */
export const pairOf = (first, user) => ({ ...user, payers: [first, user] });
