/** What Freshet notes of a source, and of the documents in a source or in one of its columns. */
const bookkeeping = /\._(seen|requests|files|rejects|rejected|documents|(.+_)?(patterns|relations|decisions|unfit))$/;

/** Not every name that starts with _ is: Prisma keeps a many-to-many relation in _PostToTag. */
export function isBookkeeping(label: string): boolean {
  return bookkeeping.test(label);
}
