"use strict";
// Follows the logs on a page. The view stays at the end unless the reader has scrolled up.
{
  // A search result links to its line as #line-12.
  const showLinkedLine = (log) => {
    const number = Number(location.hash.match(/^#line-([1-9]\d*)$/)?.[1]);
    const lines = number && log.id === "log" ? log.textContent.split("\n") : [];
    if (!(number <= lines.length)) return;
    const mark = document.createElement("mark");
    mark.textContent = lines[number - 1];
    const before = [...lines.slice(0, number - 1), ""].join("\n");
    log.replaceChildren(before, mark, ["", ...lines.slice(number)].join("\n"));
    mark.scrollIntoView({ block: "center" });
  };
  const follow = async (log) => {
    let part = { next: 0, ended: false };
    while (!part.ended && log.isConnected) {
      const isFolded = log.closest("details:not([open])");
      const fetched = isFolded ? null : await fetch(`${log.dataset.url}?start=${part.next}`)
        .then((response) => response.json())
        .catch(() => null);
      if (fetched?.text) {
        const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
        log.append(fetched.text);
        if (atEnd) log.scrollTop = log.scrollHeight;
        if (part.next === 0) showLinkedLine(log);
      }
      part = fetched ?? part;
      await new Promise((resolve) => setTimeout(resolve, isFolded ? 100 : 1000));
    }
  };
  const followAll = (root) => root.querySelectorAll("[data-log]").forEach(follow);
  followAll(document);
  document.addEventListener("refreshed", ({ target }) => followAll(target));
}
