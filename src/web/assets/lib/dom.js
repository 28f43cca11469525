// A small virtual DOM. Pages are described as plain values, and `patch` changes only the elements that differ, so
// clicks, scrolling, focus and selection survive an update. Strings only become text or attribute values, never markup.

/**
 * Attributes and `on…` handlers, and two special entries: `key` identifies an element among its siblings when it
 * moves, and `after` is called with the element once the page has been patched.
 * @typedef {Record<string, any>} Props
 */
/** @typedef {{ tag: string, props: Props, children: Child[] }} View */
/** @typedef {View | string | number | false | null | undefined | ChildList} Child */
/** @typedef {{ [index: number]: Child, length: number }} ChildList */
/** @typedef {{ node: ChildNode, view: View | string }} Rendered */

const SVG = "http://www.w3.org/2000/svg";

// The user changes these DOM properties, so they are written only when the view's value changes.
const PROPERTIES = new Set(["value", "checked"]);

/** @type {WeakMap<Element, Map<string, Rendered>>} */
const renderedChildren = new WeakMap();

/**
 * The selected node, or else the focused one. Looked up once per patch, since reading the selection forces layout.
 * @type {Node | null}
 */
let activeNode = null;

/** @type {(tag: string, props?: Props, ...children: Child[]) => View} */
export const h = (tag, props = {}, ...children) => ({ tag, props, children });

/** @type {(root: Element, content: Child) => void} */
export function patch(root, content) {
  /** @type {(() => void)[]} */
  const callbacks = [];
  const focused = document.activeElement;
  const selection = getSelection();
  activeNode = selection?.type === "Range" ? selection.anchorNode : focused;
  const fallbacks = [...document.querySelectorAll("[data-focus-fallback]")].filter((element) =>
    element.contains(focused),
  );

  patchChildren(root, [content], callbacks);

  // If the focused element has been removed, focus the innermost fallback that held it.
  const fallback = fallbacks.findLast((element) => element.isConnected);
  if (!focused?.isConnected && fallback instanceof HTMLElement) fallback.focus({ preventScroll: true });
  for (const callback of callbacks) callback();
}

/**
 * Collects nested children by key. A child with no `key` is keyed by its index, which counts omitted children too.
 * @type {(children: ChildList, path: string, byKey: Map<string, View | string>) => Map<string, View | string>}
 */
function flatten(children, path, byKey) {
  for (const [index, child] of Array.from(children).entries()) {
    if (typeof child === "string" || typeof child === "number") byKey.set(`${path}${index} #text`, String(child));
    else if (child && "tag" in child) byKey.set(`${path}${child.props.key ?? index} ${child.tag}`, child);
    else if (child) flatten(child, `${path}${index}.`, byKey);
  }
  return byKey;
}

/** @type {(parent: Element, children: Child[], callbacks: (() => void)[]) => void} */
function patchChildren(parent, children, callbacks) {
  const shown = renderedChildren.get(parent) ?? new Map();
  const wanted = flatten(children, "", new Map());
  renderedChildren.set(parent, shown);
  for (const [key, { node }] of shown) {
    if (wanted.has(key)) continue;
    node.remove();
    shown.delete(key);
  }
  const nodes = [...wanted].map(([key, view]) => {
    const entry = shown.get(key) ?? create(parent, view);
    shown.set(key, entry);
    update(entry, view, callbacks);
    return entry.node;
  });
  arrange(parent, nodes);
}

/** @type {(parent: Element, view: View | string) => Rendered} */
function create(parent, view) {
  if (typeof view === "string") return { node: document.createTextNode(""), view: "" };
  const isSvg = view.tag === "svg" || parent.namespaceURI === SVG;
  const node = isSvg ? document.createElementNS(SVG, view.tag) : document.createElement(view.tag);
  return { node, view: h(view.tag) };
}

/** @type {(entry: Rendered, view: View | string, callbacks: (() => void)[]) => void} */
function update(entry, view, callbacks) {
  const { node, view: old } = entry;
  entry.view = view;
  if (typeof view === "string" || typeof old === "string" || !(node instanceof Element)) {
    if (view !== old) node.textContent = String(view);
    return;
  }
  // Children come first, since a `select`'s value must be one of its options.
  patchChildren(node, view.children, callbacks);
  for (const name of Object.keys({ ...old.props, ...view.props })) {
    const value = view.props[name];
    if (name === "after") callbacks.push(() => value?.(node));
    else if (name.startsWith("on")) Object.assign(node, { [name]: value ?? null });
    else if (name !== "key" && value !== old.props[name]) write(node, name, value);
  }
}

/** @type {(element: Element, name: string, value: unknown) => void} */
function write(element, name, value) {
  if (PROPERTIES.has(name)) Object.assign(element, { [name]: value ?? "" });
  else if (value === false || value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}

/**
 * Puts `nodes` in order. Moving a node loses its focus and selection, so the active node stays and the others move.
 * @type {(parent: Element, nodes: ChildNode[]) => void}
 */
function arrange(parent, nodes) {
  /** @type {ChildNode | null} */
  let next = null;
  for (const node of nodes.toReversed()) {
    const isInPlace = node.parentNode === parent && (node.nextSibling === next || node.contains(activeNode));
    if (!isInPlace) parent.insertBefore(node, next);
    next = node;
  }
}

/**
 * Whether a key is free for the page to use: it has no modifier, and no control has taken it or needs it.
 * @type {(event: KeyboardEvent) => boolean}
 */
export function isPlainKey({ defaultPrevented, target, altKey, ctrlKey, metaKey, shiftKey }) {
  const isInControl = target instanceof Element && target.matches("input, pre");
  return !(defaultPrevented || isInControl || altKey || ctrlKey || metaKey || shiftKey);
}
