// A trial is kept in the browser until the server has it, so neither a reload nor a dead server loses it.
const settled = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

const opening = indexedDB.open("foveate", 1);
opening.onupgradeneeded = () => opening.result.createObjectStore("drafts");
const database = settled(opening);

async function transact(work) {
  const transaction = (await database).transaction("drafts", "readwrite", { durability: "strict" });
  const request = work(transaction.objectStore("drafts"));
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  return request.result;
}

/** A key is [study, reader's code, reader's id, trial]. */
export const drafts = {
  get: (key) => transact((store) => store.get(key)),
  put: (key, draft) => transact((store) => store.put(draft, key)),
  remove: (key) => transact((store) => store.delete(key)),
  keys: (study) => transact((store) => store.getAllKeys(IDBKeyRange.bound([study], [study, []]))),
};
