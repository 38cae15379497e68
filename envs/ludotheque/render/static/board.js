/** An <svg> that paints the pictures of a ShapeStore in layers. It knows no game. */
class Board {
  constructor(svg) {
    this.svg = svg;
  }

  resize([width, height]) {
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.svg.style.setProperty("--aspect", width / height);
  }

  /** Changes only the shapes that differ, so that the browser has little to draw again. */
  paint(name, store, runs = store?.runs ?? []) {
    const wanted = [];
    for (let run = 0; run < runs.length; run += 2) {
      for (const [form, x, y] of store.shapes.slice(runs[run], runs[run] + runs[run + 1])) {
        wanted.push(`<g transform="translate(${x} ${y})">${store.forms[form]}</g>`);
      }
    }
    const layer = this.svg.getElementById(name);
    const staying = new Set(wanted);
    for (const shape of [...layer.children]) if (!staying.has(shape.markup)) shape.remove();
    wanted.forEach((markup, index) => {
      const there = layer.children[index];
      if (there?.markup === markup) return;
      // The markup comes from our SVG painter, which has escaped its labels.
      const shape = Object.assign(makeSvg("g", {}), { innerHTML: markup }).firstChild;
      layer.insertBefore(Object.assign(shape, { markup }), there ?? null);
    });
    while (layer.children.length > wanted.length) layer.lastChild.remove();
  }
}
