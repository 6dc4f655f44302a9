// The session's key, which every write carries. A cookie goes to every port of a host, but storage is this port's own.

const NAME = "session-key";

// Sign-in hands the key over once, in the fragment of the page that it leads to.
const handedOver = new URLSearchParams(location.hash.slice(1)).get(NAME);
if (handedOver) {
  localStorage.setItem(NAME, handedOver);
  history.replaceState(history.state, "", location.pathname + location.search);
}

/** The name and value of the header. It is read afresh each time, since another tab may have signed in again. */
export function sessionHeader() {
  return /** @type {[string, string]} */ (["X-Session-Key", localStorage.getItem(NAME) ?? ""]);
}

/** Goes to sign-in, which then comes back to this page. */
export function signInAgain() {
  location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
}
