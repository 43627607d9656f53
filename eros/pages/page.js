// What the browser is asked to do in a page. It runs before the page's own scripts.
(() => {
  const MOST_SCREENS = 100;
  const LOADING = /^\s*((loading|please wait)\W*|(loading|please wait|fetching)\b.{0,40}(\.\.\.|…))\s*$/im;
  const EMPTY_MOUNT = "#app:empty, #root:empty, app-root:empty, [aria-busy=true]";
  let scrolled = 0, lastSize = 0, hasActed = false;

  // A service worker would answer for the site, and outlast the page.
  delete Navigator.prototype.serviceWorker;
  // Nobody looks, so nothing need be painted.
  const unpainted = new CSSStyleSheet();
  unpainted.replaceSync(":root { opacity: 0 !important; scroll-behavior: auto !important }");
  document.adoptedStyleSheets = [unpainted];

  const roots = (root = document) =>
    [root, ...[...root.querySelectorAll("*")].flatMap(each => each.shadowRoot ? roots(each.shadowRoot) : [])];
  const find = (css, within = roots()) => within.flatMap(root => [...root.querySelectorAll(css)]);

  function scroll(within) {
    const isPane = each => each.clientHeight > innerHeight / 2 && /auto|scroll/.test(getComputedStyle(each).overflowY);
    const panes = [document.scrollingElement, ...find("div, main, section, ul", within).filter(isPane)];
    return panes.filter(pane => {
      const before = pane?.scrollTop;
      pane?.scrollBy({top: innerHeight, behavior: "instant"});
      return pane?.scrollTop > before;
    }).length;
  }

  Object.defineProperty(window, "__eros", {value: Object.freeze({
    glance(awaited) {
      const within = roots(), [, ...shadows] = within, is_parsed = document.readyState != "loading";
      const text = [document.body?.innerText, ...shadows.map(root => root.textContent)].join("\n");
      // Digits are left out, so that a clock is no change.
      const size = text.replace(/[\d\s]+/g, "").length + find("a[href]", within).length;
      const is_loading = !hasActed && (!size || LOADING.test(text) || !!document.querySelector(EMPTY_MOUNT));
      if (is_parsed && scrolled < MOST_SCREENS) {
        if (scroll(within)) scrolled++;
        else if (size != lastSize && innerHeight >= document.scrollingElement?.scrollHeight) {
          document.dispatchEvent(new Event("scroll", {bubbles: true}));  // It would overflow a smaller window.
        }
      }
      lastSize = size;
      return {size, scrolled, is_parsed, is_loading, lacks_awaited: !!awaited && !find(awaited, within).length};
    },

    press(css) {
      const buttons = find(css).filter(each => each.checkVisibility() && !each.disabled);
      hasActed = true;
      buttons.forEach(each => each.click?.());
      return buttons.length > 0;
    },

    // Fills in the form that has these fields, and submits it. Gives the names that it lacks.
    submit(fields) {
      const named = name => find(`[name="${CSS.escape(name)}"], input#${CSS.escape(name)}`);
      const names = Object.keys(fields), lacking = names.filter(name => !named(name).length);
      if (lacking.length) return lacking;
      const forms = named(names[0]).map(each => each.form);
      const form = forms.find(form => names.every(name => named(name).some(each => each.form == form)));
      let field;
      for (const name of names) {
        field = named(name).find(each => each.form == form) ?? named(name)[0];
        if (/checkbox|radio/.test(field.type)) field.checked || field.click();
        else Reflect.set(Object.getPrototypeOf(field), "value", fields[name], field);  // React guards its own.
        for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, {bubbles: true}));
      }
      hasActed = true;
      // A framework enables its button only when it has seen the values.
      setTimeout(() => {
        const button = form?.querySelector("[type=submit], button:not([type])");
        if (form) button ? button.click() : form.requestSubmit();
        else field.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", keyCode: 13, bubbles: true}));
      }, 50);
      return [];
    },

    html(limit) {
      const root = document.documentElement, [, ...shadowRoots] = roots();
      let html = root.cloneNode().outerHTML.replace("</html>", "") + root.getHTML({shadowRoots}) + "</html>";
      // The scripts have done their work, and must not do it again for a robot that runs them.
      html = html.replace(/<(script|noscript)(?=[\s>])(?![^>]*json["'])[\s\S]*?<\/\1>/g, "");
      // docsify names a heading by the route's query. The `?` keeps the link working there.
      if (window.$docsify) html = html.replace(/(href="[^"#]*#\/[^"?]*)\?id=/g, "$1?#");
      return {url: location.href, html: html.length > limit ? null : "<!doctype html>" + html.toWellFormed()};
    },
  })});
})();
