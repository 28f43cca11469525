// Finds the names that contain what was typed. The store is searched only for a whole name, which stays cheap.

/**
 * Ignores letter case and accents.
 * @type {(text: string) => string}
 */
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * Each name once, as the server tells them apart. The closest comes first: the name itself, then by where the part is.
 * @type {(names: string[], part: string) => string[]}
 */
export function namesContaining(names, part) {
  const wanted = fold(part);
  if (!wanted) return [];
  const distinct = new Map(names.map((name) => [name.trim().toLowerCase(), name]));
  const found = [...distinct].flatMap(([key, name]) => {
    const position = fold(name).indexOf(wanted);
    return position < 0 ? [] : [{ name, position: key === part.toLowerCase() ? -1 : position }];
  });
  found.sort((one, other) => one.position - other.position || one.name.localeCompare(other.name));
  return found.map(({ name }) => name);
}
