/** Run in the page: lists each visible text whose contrast is below WCAG AA, at its worst. */
() => {
  const CLEAR = [0, 0, 0, 0];

  const coloursIn = (text) =>
    [...text.matchAll(/rgba?\((.*?)\)/g)].map(([, numbers]) => {
      const [red, green, blue, alpha = 1] = numbers.split(",").map(Number);
      return [red, green, blue, alpha];
    });

  function over(top, under) {
    const alpha = top[3] + under[3] * (1 - top[3]);
    const mix = (at) => (top[at] * top[3] + under[at] * under[3] * (1 - top[3])) / (alpha || 1);
    return [mix(0), mix(1), mix(2), alpha];
  }

  function luminance(colour) {
    const [red, green, blue] = colour.map((channel) => {
      const share = channel / 255;
      return share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4;
    });
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  /** A colour as it comes out of a box that has this style and this background. */
  function through(colour, style, background) {
    const [red, green, blue, alpha] = over(colour, background);
    const brightness = Number(/brightness\((.*?)\)/.exec(style.filter)?.[1] ?? 1);
    const lit = [red, green, blue].map((channel) => Math.min(255, channel * brightness));
    return [...lit, alpha * style.opacity];
  }

  /** The text may lie on any stop of a gradient. `styles` go from the text outwards. */
  function worstContrast(ink, paper, [style, ...outer]) {
    if (!style) {
      const [dark, light] = [luminance(ink), luminance(paper)].sort((a, b) => a - b);
      return (light + 0.05) / (dark + 0.05);
    }
    const backgrounds = coloursIn(style.backgroundImage + style.backgroundColor);
    const [plain] = backgrounds.splice(-1);
    const layers = backgrounds.length ? backgrounds.map((stop) => over(stop, plain)) : [plain];
    const contrasts = layers.map((layer) =>
      worstContrast(through(ink, style, layer), through(paper, style, layer), outer),
    );
    return Math.min(...contrasts);
  }

  const faults = [];
  function check(text, element, pseudo) {
    const styles = pseudo ? [getComputedStyle(element, pseudo)] : [];
    for (let box = element; box; box = box.parentElement) styles.push(getComputedStyle(box));
    const { color, fill, fontSize, fontWeight } = styles[0];
    const drawn = element instanceof SVGElement;
    const size = Number.parseFloat(fontSize) * (drawn ? element.getScreenCTM().a : 1);
    const needed = size >= 24 || (size >= 18.67 && fontWeight >= 700) ? 3 : 4.5;
    const contrast = worstContrast(coloursIn(drawn ? fill : color)[0], CLEAR, styles);
    if (!(contrast >= needed)) faults.push(`${text}: ${contrast.toFixed(2)}`);
  }

  for (const element of document.body.querySelectorAll("*")) {
    const exempt = element.closest(":disabled, .unseen, option, [type=range]");
    if (exempt || !element.getClientRects().length) continue;
    const own = [...element.childNodes].filter((node) => node instanceof Text);
    const text = element.value || own.map((node) => node.data.trim()).join("");
    if (text) check(text, element);
    else if (element.placeholder) check(element.placeholder, element, "::placeholder");
    for (const pseudo of ["::before", "::after"]) {
      const { content } = getComputedStyle(element, pseudo);
      if (/^"[^"]/.test(content)) check(content, element, pseudo);
    }
  }
  return faults;
};
