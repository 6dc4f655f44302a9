// Small values that the browser keeps.

/**
 * @template Value
 * @param {Storage} storage `localStorage` for a preference, and `sessionStorage` for what belongs to one tab.
 * @param {string} name
 * @param {Value} fallback
 */
export const stored = (storage, name, fallback) => ({
  /** @returns {Value} */
  get: () => JSON.parse(storage.getItem(`slipmat:${name}`) ?? "null") ?? fallback,

  /** Gives false if the browser has no room for it. @param {Value} value */
  set(value) {
    try {
      storage.setItem(`slipmat:${name}`, JSON.stringify(value));
      return true;
    } catch (error) {
      if (!(error instanceof DOMException && error.name === "QuotaExceededError")) throw error;
      storage.removeItem(`slipmat:${name}`);
      return false;
    }
  },
});
