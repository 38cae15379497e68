/** An <svg> that paints the pictures of a ShapeStore in layers. It knows no game. */
class Board {
  constructor(svg) {
    this.svg = svg;
  }

  resize([width, height]) {
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.svg.style.setProperty("--aspect", width / height);
  }

  /** The markup of the `store` comes from our SVG painter, which has escaped its labels. */
  paint(layer, store, runs = []) {
    let markup = "";
    for (let run = 0; run < runs.length; run += 2) {
      for (const [form, x, y] of store.shapes.slice(runs[run], runs[run] + runs[run + 1])) {
        markup += `<g transform="translate(${x} ${y})">${store.forms[form]}</g>`;
      }
    }
    this.svg.getElementById(layer).innerHTML = markup;
  }
}
