// Demo data.
const books = ['Roasting at Home', 'The Washed Process', 'Water for Brewing'].map((title) => ({
  title,
  reviews: [{ stars: 4 }, { stars: 5 }],
}));

export const resolvers = {
  Query: {
    books: (_, { first }) => books.slice(0, first),
    search: (_, { text }) => books.filter(({ title }) => title.includes(text)),
  },
};
