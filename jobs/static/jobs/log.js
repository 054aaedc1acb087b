"use strict";
// Follows a job's log. The view stays at the end unless the reader has scrolled up.
(async () => {
  const log = document.getElementById("log");
  let part = { next: 0, ended: !log };
  while (!part.ended) {
    const fetched = await fetch(`${log.dataset.url}?start=${part.next}`)
      .then((response) => response.json())
      .catch(() => null);
    if (fetched?.text) {
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
      log.append(fetched.text);
      if (atEnd) log.scrollTop = log.scrollHeight;
    }
    part = fetched ?? part;
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
})();
