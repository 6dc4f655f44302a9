/** Makes calls wait for each other, so that a quick second edit names the revision that the first one made. */
export function inTurn(work) {
  let last = Promise.resolve();
  return (...values) => {
    const outcome = last.then(() => work(...values));
    last = outcome.catch(() => {});
    return outcome.then(); // a promise of its own, whose failure still counts as unhandled
  };
}
