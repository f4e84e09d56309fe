// Turns a model's Markdown into elements. It never parses HTML, so text from a tool cannot become code.
// Images become links, because loading one would send its address to a stranger.

export function element(tag, children = [], properties = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const INLINE = /(`[^`\n]+`|\*\*[^*\n]+\*\*|\*[^*\s][^*\n]*\*|!?\[[^\[\]\n]*\]\(https?:\/\/[^\s()]+\))/;
const ITEM = /^\s*(?:[-*+]|\d+[.)]) +/;
const RULE = /^[\s|:-]+$/;

function inline(text) {
  return text.split(INLINE).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return element("code", [part.slice(1, -1)]);
    if (part.startsWith("**")) return element("strong", inline(part.slice(2, -2)));
    if (part.startsWith("*")) return element("em", inline(part.slice(1, -1)));
    const [, label, href] = part.match(/\[(.*)\]\((.*)\)/);
    return element("a", [label || href], { href, title: href, target: "_blank", rel: "noreferrer" });
  });
}

function row(line, index) {
  const cells = line.trim().replace(/^\||\|$/g, "").split("|");
  return element("tr", cells.map((cell) => element(index ? "td" : "th", inline(cell.trim()))));
}

export function markdown(text) {
  const lines = text.split(/\r?\n/);
  const takeWhile = (test) => {
    const end = lines.findIndex((line) => !test(line));
    return lines.splice(0, end < 0 ? lines.length : end);
  };
  const isFence = (line) => line.trimStart().startsWith("```");
  const blocks = [];
  while (lines.length) {
    const line = lines[0];
    if (isFence(line)) {
      lines.shift();
      blocks.push(element("pre", [takeWhile((each) => !isFence(each)).join("\n")]));
      lines.shift();
    } else if (ITEM.test(line)) {
      const start = parseInt(line);
      const items = takeWhile((each) => ITEM.test(each)).map((each) => element("li", inline(each.replace(ITEM, ""))));
      blocks.push(isNaN(start) ? element("ul", items) : element("ol", items, { start }));
    } else if (line.startsWith("|")) {
      const rows = takeWhile((each) => each.startsWith("|")).filter((each) => !RULE.test(each));
      blocks.push(element("table", rows.map(row)));
    } else if (/^#{1,6} /.test(line)) {
      blocks.push(element("h3", inline(lines.shift().replace(/^#+ /, ""))));
    } else if (lines.shift().trim()) {
      blocks.push(element("p", inline(line)));
    }
  }
  return blocks;
}
