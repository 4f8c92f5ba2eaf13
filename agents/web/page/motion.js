/** Carries a tile across the table, so that the eye can follow a move. */

import { all, byId, html } from "./dom.js";
import { domino } from "./pieces.js";
import { pace } from "./preferences.js";

const LONGEST_FLIGHT = 520; // milliseconds
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * Show a move that has just been drawn.
 * @param {import("../js/index.js").Event} event
 * @param {DOMRect} [from] where the tile was, if not with its owner's plate
 */
export function showMove([seat, move], from) {
  const [plate] = all(`[data-train="${seat}"] .plate`);
  const [laid] = all(`[data-laid="${move}"]`);
  (laid ?? plate).scrollIntoView({ block: "nearest" });
  if (stillness.matches || !pace()) return;
  const boneyard = byId("boneyard").getBoundingClientRect();
  const [drawn] = all(".drawn .domino");
  if (laid) fly(laid, from ?? plate.getBoundingClientRect());
  else if (move === "pass") plate.animate({ rotate: ["0deg", "-2deg", "2deg", "0deg"] }, 300);
  else if (drawn) fly(drawn, boneyard);
  else if (!move.includes("@")) glide(domino([]), boneyard, plate.getBoundingClientRect(), 20);
}

/**
 * A copy travels to `piece`, which waits unseen.
 * @param {Element} piece
 * @param {DOMRect} from
 */
function fly(piece, from) {
  const to = piece.getBoundingClientRect();
  const duration = glide(piece.cloneNode(true), from, to, Math.min(to.width, to.height), piece);
  piece.animate({ opacity: [0, 0] }, duration);
}

/**
 * @param {Node} piece
 * @param {DOMRect} from
 * @param {DOMRect} to
 * @param {number} unit
 * @param {Element} [original]
 */
function glide(piece, from, to, unit, original) {
  const kind = original?.closest(".numerals") ? "ghost numerals" : "ghost";
  const ghost = html("div", { class: kind, "aria-hidden": "true" }, piece);
  ghost.style.setProperty("--unit", `${unit}px`);
  document.body.append(ghost);
  const translate = [from, to].map(
    (box) => `${box.x + box.width / 2}px ${box.y + box.height / 2}px`,
  );
  const duration = Math.min(0.6 * pace(), LONGEST_FLIGHT);
  ghost.animate({ translate }, { duration, easing: "ease-in-out" }).onfinish = () => ghost.remove();
  return duration;
}
