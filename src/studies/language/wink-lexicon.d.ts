declare module 'wink-lexicon/src/*.js' {
  const byWord: Record<string, unknown>;
  export default byWord;
}
