/**
 * An element that every page has.
 * @param {string} selector
 */
export function the(selector) {
  const found = document.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`The page has no ${selector}`);
  return found;
}

/**
 * @param {string} selector
 * @param {ParentNode | null | undefined} within
 */
export function all(selector, within = document) {
  return [...(within?.querySelectorAll(selector) ?? [])].filter((each) => each instanceof HTMLElement);
}

/**
 * @param {EventTarget | null} target
 * @param {string} selector
 */
export function around(target, selector) {
  const found = target instanceof Element ? target.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}
