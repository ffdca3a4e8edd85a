// Turns what a terminal emulator shows into SVG.

const FONT = "'DejaVu Sans Mono', Menlo, Consolas, monospace";
const FONT_PX = 14;
const CELL_WIDTH = 8.4;
const CELL_HEIGHT = 17;
const BASELINE = 13;
const MARGIN = 12;
const CAPTION_HEIGHT = 34;
const FOREGROUND = "#d4d4d4";
const BACKGROUND = "#16161e";
const FRAME = "#30303c";
const ANSI_COLOURS = [
  ["#16161e", "#f7768e", "#9ece6a", "#e0af68", "#7aa2f7", "#bb9af7", "#7dcfff", "#c0c0c0"],
  ["#666677", "#ff8fa3", "#b9f27c", "#ffc777", "#8db0ff", "#c7a9ff", "#a4daff", "#ffffff"],
].flat();

const hex = (...bytes) => `#${Buffer.from(bytes).toString("hex")}`;
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const across = (cells) => Number((cells * CELL_WIDTH).toFixed(1));

/** xterm's 256 colours: 16 named ones, a cube of six levels, and greys. */
function paletteColour(index) {
  if (index < 16) return ANSI_COLOURS[index];
  if (index >= 232) return hex(...Array(3).fill(8 + (index - 232) * 10));
  const levels = [36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6);
  return hex(...levels.map((level) => (level === 0 ? 0 : 55 + level * 40)));
}

function colourOf(value, isRgb) {
  return isRgb ? hex(value >> 16, value >> 8, value) : paletteColour(value);
}

function styleOf(cell) {
  const ink = cell.isFgDefault() ? FOREGROUND : colourOf(cell.getFgColor(), cell.isFgRGB());
  const paper = cell.isBgDefault() ? BACKGROUND : colourOf(cell.getBgColor(), cell.isBgRGB());
  const [fill, background] = cell.isInverse() ? [paper, ink] : [ink, paper];
  const attributes = [
    `fill="${fill}"`,
    cell.isBold() && 'font-weight="bold"',
    cell.isItalic() && 'font-style="italic"',
    cell.isDim() && 'opacity="0.65"',
  ];
  return { background, attributes: attributes.filter(Boolean).join(" ") };
}

/** Each row of the screen, as runs of cells that have one style. */
export function readScreen({ buffer: { active }, rows, cols }) {
  return Array.from({ length: rows }, (_, row) => {
    const line = active.getLine(active.baseY + row);
    const runs = [];
    for (let column = 0; column < cols; column++) {
      const cell = line.getCell(column);
      const style = styleOf(cell);
      const last = runs.at(-1);
      const isSame = last?.background === style.background && last.attributes === style.attributes;
      if (!isSame) runs.push({ ...style, column, text: "" });
      runs.at(-1).text += cell.getChars() || " ";
      runs.at(-1).end = column + 1;
    }
    return runs;
  });
}

function drawBackground({ column, end, background }, y) {
  if (background === BACKGROUND) return [];
  return `<rect x="${across(column)}" y="${y}" width="${across(end - column)}" height="${CELL_HEIGHT}" fill="${background}"/>`;
}

/** Every word is placed and sized, so that columns line up whichever font the viewer has. */
function drawWords({ column, text, attributes }, y) {
  const words = [...text.matchAll(/\S+/g)].map(
    ({ 0: word, index }) =>
      `<text x="${across(column + index)}" y="${y + BASELINE}" textLength="${across(word.length)}">${escaped(word)}</text>`,
  );
  return words.length === 0 ? [] : `<g ${attributes}>${words.join("")}</g>`;
}

/** One picture of these `{ caption, rows }`, which are of one size, from top to bottom. */
export function drawScreens(screens) {
  const [{ rows: firstRows }] = screens;
  const screenWidth = across(firstRows[0].at(-1).end);
  const screenHeight = firstRows.length * CELL_HEIGHT;
  const width = screenWidth + 2 * MARGIN;
  const height = screens.length * (CAPTION_HEIGHT + screenHeight) + MARGIN;
  const drawn = screens.flatMap(({ caption, rows }, index) => {
    const each = (draw) => rows.flatMap((runs, row) => runs.flatMap((run) => draw(run, row * CELL_HEIGHT)));
    return [
      `<g transform="translate(${MARGIN} ${CAPTION_HEIGHT + index * (CAPTION_HEIGHT + screenHeight)})">`,
      `<text y="${-MARGIN}" fill="#ffffff" font-weight="bold">${escaped(caption)}</text>`,
      `<rect width="${screenWidth}" height="${screenHeight}" fill="${BACKGROUND}"/>`,
      '<g shape-rendering="crispEdges">',
      ...each(drawBackground),
      "</g>",
      ...each(drawWords),
      "</g>",
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="${FONT}" font-size="${FONT_PX}">`,
    `<title>${escaped(screens.map(({ caption }) => caption).join(" "))}</title>`,
    `<rect width="${width}" height="${height}" rx="8" fill="${FRAME}"/>`,
    ...drawn,
    "</svg>\n",
  ].join("\n");
}
