// Knows whether a click is under way: the mouse button, a finger or the space bar is down.

let press = null;

// Resolves at once, or else after the click has been handled.
export function pressEnded() {
  return press?.promise;
}

function beginPress() {
  press ??= Promise.withResolvers();
}

// The click event comes in the same task as the release.
function endPress() {
  if (press) setTimeout(press.resolve);
  press = null;
}

// A menu that opens keeps the release to itself.
document.addEventListener(
  "pointerdown",
  ({ button, target }) => button === 0 && !target.closest("select") && beginPress(),
);
document.addEventListener("keydown", ({ key, target }) => key === " " && target.matches("button") && beginPress());
document.addEventListener("pointermove", ({ buttons, movementX }) => buttons === 0 && movementX !== 0 && endPress());
for (const type of ["pointerup", "pointercancel", "keyup", "blur"]) window.addEventListener(type, endPress);
