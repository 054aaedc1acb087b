// The charts of a queue's report, drawn with the Chart.js that every page loads.
(() => {
  const source = document.getElementById("chart-figures");
  if (!source) return;
  const figures = JSON.parse(source.textContent);
  const root = document.documentElement;
  const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();

  const longest = Math.max(...figures.times.flatMap((series) => series.data));
  const units = [[86400, "day"], [3600, "hour"], [60, "minute"]];
  const [size, unit] = units.find(([seconds]) => longest >= 2 * seconds) ?? [1, "second"];

  function draw(id, type, datasets, scale) {
    Chart.getChart(id)?.destroy();
    const text = colour("quiet");
    const stacked = type === "bar";
    new Chart(id, {
      type,
      data: {
        labels: figures.dates,
        datasets: datasets.map((series) => ({
          ...series,
          backgroundColor: colour(series.colour),
          borderColor: stacked ? colour("surface") : colour(series.colour),
          borderWidth: stacked ? { top: 1 } : 2,
          maxBarThickness: 40,
        })),
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        plugins: { legend: { position: "bottom", labels: { color: text, usePointStyle: true } } },
        scales: {
          x: { stacked, grid: { display: false }, ticks: { color: text, maxRotation: 0, autoSkipPadding: 16 } },
          y: { stacked, beginAtZero: true, grid: { color: colour("line") }, ticks: { color: text, ...scale } },
        },
      },
    });
  }

  function drawBoth() {
    draw("outcomes-chart", "bar", figures.outcomes.map((series) => ({ ...series, pointStyle: "rect" })), { precision: 0 });
    const times = figures.times.map((series, place) => ({
      ...series,
      data: series.data.map((seconds) => (seconds === null ? null : seconds / size)),
      // Dashes and shapes tell the lines apart where colours cannot.
      borderDash: place ? [] : [6, 4],
      pointStyle: place ? "circle" : "triangle",
    }));
    draw("times-chart", "line", times, { format: { style: "unit", unit } });
  }

  drawBoth();
  new MutationObserver(drawBoth).observe(root, { attributeFilter: ["class"] }); // for dark mode
})();
