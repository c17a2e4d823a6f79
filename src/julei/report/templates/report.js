// The report's controls. They only hide, dim and reorder what the page holds, and set a user's text as text.
(() => {
  const all = (parent, selector) => [...parent.querySelectorAll(selector)];

  function switchLevels(report) {
    const buttons = all(report, "[data-show]");
    for (const button of buttons) {
      button.addEventListener("click", () => {
        for (const part of all(report, "[data-level]")) part.hidden = part.dataset.level !== button.dataset.show;
        for (const each of buttons) each.setAttribute("aria-pressed", each === button);
      });
    }
  }

  function pickClusters(report) {
    for (const button of all(report, "[data-pick]")) {
      button.addEventListener("click", () => {
        const picked = button.getAttribute("aria-pressed") === "true" ? null : button.dataset.pick;
        const level = `[data-level="${button.closest("[data-level]").dataset.level}"]`;
        for (const each of all(report, `${level} [data-pick]`)) {
          each.setAttribute("aria-pressed", each.dataset.pick === picked);
        }
        for (const each of all(report, `${level} [data-cluster]`)) {
          each.classList.toggle("dim", picked !== null && each.dataset.cluster !== picked);
        }
      });
    }
  }

  // A header sorts its table from high to low, then from low to high, and then restores the order.
  function sortRows(table) {
    const body = table.tBodies[0], rows = [...body.rows], headers = all(table, "thead th");
    for (const button of all(table, "thead button")) {
      const header = button.closest("th"), key = row => Number(row.cells[header.cellIndex].dataset.key);
      button.addEventListener("click", () => {
        const order = { descending: "ascending", ascending: "none" }[header.getAttribute("aria-sort")] ?? "descending";
        const sign = { descending: -1, ascending: 1, none: 0 }[order];
        for (const each of headers) each.removeAttribute("aria-sort");
        header.setAttribute("aria-sort", order);
        body.append(...[...rows].sort((a, b) => sign * (key(a) - key(b))));
      });
    }
  }

  function pointAtRows(map) {
    const REACH = 24; // pixels
    const svg = map.querySelector("svg"), tip = map.querySelector(".tip"), search = map.querySelector("input");
    const { rows, clusters } = JSON.parse(map.dataset.rows); // a row is x, y, its cluster and its name
    const onScreen = (row, matrix) => new DOMPoint(row[0], row[1]).matrixTransform(matrix);

    function show(row) {
      tip.hidden = !row;
      if (!row) return;
      const dot = onScreen(row, svg.getScreenCTM()), frame = map.getBoundingClientRect();
      tip.querySelector("b").textContent = row[3];
      tip.querySelector("small").textContent = clusters[row[2]] ?? "";
      tip.style.left = `${dot.x - frame.left}px`;
      tip.style.top = `${dot.y - frame.top}px`;
      tip.classList.toggle("leftward", dot.x > frame.left + frame.width / 2);
    }

    function point(event) {
      const matrix = svg.getScreenCTM();
      let nearest = null, shortest = REACH;
      for (const row of rows) {
        const dot = onScreen(row, matrix), distance = Math.hypot(dot.x - event.clientX, dot.y - event.clientY);
        if (distance < shortest) [nearest, shortest] = [row, distance];
      }
      show(nearest);
    }

    svg.addEventListener("pointermove", point);
    svg.addEventListener("pointerdown", point);
    svg.addEventListener("pointerleave", event => event.pointerType === "mouse" && show(null));
    search?.addEventListener("input", () => {
      const wanted = search.value.trim().toLowerCase();
      const found = wanted ? rows.filter(row => row[3].toLowerCase().includes(wanted)) : [];
      show(found.find(row => row[3].length === wanted.length) ?? found[0]);
      map.querySelector(".find small").hidden = !wanted || found.length > 0;
    });
  }

  for (const report of all(document, ".julei:not(.live)")) {
    report.classList.add("live");
    for (const button of all(report, "button")) button.disabled = false;
    switchLevels(report);
    pickClusters(report);
    all(report, ".sortable").forEach(sortRows);
    all(report, "[data-rows]").forEach(pointAtRows);
  }
})();
