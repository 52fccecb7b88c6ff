// The page's address holds all that it shows, as in #/browse?label=vase, so that Back, reloading and sharing work.

export function currentAddress() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: path || "browse", values: Object.fromEntries(new URLSearchParams(query)) };
}

export function addressOf(view, values = {}) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  return `#/${view}${query && "?"}${query}`;
}

// The present view with some values changed. Any other change starts at its first page again.
export function changed(changes) {
  const { view, values } = currentAddress();
  return addressOf(view, { ...values, offset: undefined, ...changes });
}

export function go(address) {
  location.hash = address;
}

export const UNLABELLED = "(unlabelled)";

// The parameters by which the server chooses shapes.
export function choiceOf({ find, where, label, offset }) {
  const conditions = [where, label && `label="${label === UNLABELLED ? "" : label}"`];
  return { find, offset, where: conditions.filter(Boolean) };
}
