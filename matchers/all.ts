// For code that takes the matchers as one object. Building that object takes a helper file of the bundler's, which a
// namespace import of index.ts itself would add to every cold import.
export * from './index.ts';
