/** The package's types cover only its main file, whose interface this one shares. */
declare module 'crc-32/crc32c.js' {
  const crc32c: typeof import('crc-32');
  export default crc32c;
}
