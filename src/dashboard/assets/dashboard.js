// Every page works without this file. It keeps pages current, loads prompts in place and copies text.

const REFRESH_MS = 1000;
const SLOWEST_REFRESH_MS = 15000;
const TYPING_PAUSE_MS = 300;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The `main` element of a page. Throws when the service cannot give the page just now. */
async function load(url, options) {
  const response = await fetch(url, options);
  if (response.redirected) location.assign(response.url); // The session has ended.
  if (response.status >= 500 || response.status === 429) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  return page.querySelector('main');
}

// Not `node.id`, which in a form is its field of that name.
const idOf = (node) => node.getAttribute?.('id');
const isSameKind = (a, b) => a?.nodeName === b.nodeName && idOf(a) === idOf(b);

/** Makes `shown` like `fresh`, and leaves focus, open folds and half-filled forms as they are. */
function morph(shown, fresh) {
  if (shown.isEqualNode(fresh) || shown.dataset?.keep !== undefined) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === 'open') continue;
    if (fresh.hasAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
    else shown.removeAttribute(name);
  }
  const wanted = new Set([...fresh.children].map(idOf));
  for (const child of [...shown.children]) {
    if (idOf(child) && !wanted.has(idOf(child))) child.remove();
  }

  let next = shown.firstChild;
  for (const child of [...fresh.childNodes]) {
    if (isSameKind(next, child)) {
      morph(next, child);
      next = next.nextSibling;
    } else {
      shown.insertBefore(child, next);
    }
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

// Polls, since a stream for each tab would use up the six connections that a browser opens to a host.
async function stayCurrent(main) {
  const offline = document.querySelector('#offline');
  let pause = REFRESH_MS;
  while (main.dataset.live) {
    await sleep(pause);
    if (document.hidden || !getSelection().isCollapsed) continue;
    try {
      morph(main, await load(main.dataset.live));
      pause = REFRESH_MS;
    } catch {
      pause = Math.min(pause * 2, SLOWEST_REFRESH_MS);
    }
    offline.hidden = pause === REFRESH_MS;
  }
}

async function loadInPlace(link) {
  const main = await load(link.href);
  const content = main.querySelector('[data-content]');
  if (content) link.replaceWith(content);
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  // Browsers offer the clipboard only over HTTPS and on localhost.
  if (!navigator.clipboard) return getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = 'Copied';
  await sleep(1500);
  button.textContent = 'Copy';
}

function previewWhileTyping(form) {
  let edits = 0;
  form.addEventListener('input', async (event) => {
    if (event.target.type === 'file') return form.requestSubmit(form.querySelector('[value=upload]'));
    const edit = ++edits;
    await sleep(TYPING_PAUSE_MS);
    if (edit !== edits) return;
    const body = new FormData(form);
    body.delete('file');
    const main = await load(form.action, { method: 'POST', body });
    if (edit === edits) morph(document.querySelector('#preview'), main.querySelector('#preview'));
  });
  form.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit(form.querySelector('[value=run]'));
  });
}

document.addEventListener('click', (event) => {
  if (event.target.dataset.copy) copy(event.target);
});

document.addEventListener('submit', (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener(
  'toggle',
  (event) => event.target.querySelectorAll('[open] > * > a[data-in-place]').forEach(loadInPlace),
  { capture: true },
);

document.querySelectorAll('#playground').forEach(previewWhileTyping);
stayCurrent(document.querySelector('main'));
