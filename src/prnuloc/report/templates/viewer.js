// Zooming and panning by mouse, touch and keyboard. A scale of 1 gives each of the photo's pixels one of the screen's.
painter.then((paint) => {
  const [stage, canvas, view] = ["stage", "canvas", "view"].map(element);
  const STEPS = [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16, 32, 64];
  const middle = { x: whole.width / 2, y: whole.height / 2 };
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const fitting = (width, height) => Math.min(canvas.width / width, canvas.height / height);
  const fit = () => fitting(whole.width, whole.height);
  let zoom = null; // What was asked for, or null while the photo is fitted to the stage.
  let centre = middle;
  let pending = false;

  // From 1:1 on, only whole scales keep all pixels square and of one size.
  const scaleOf = (asked) => (asked === null ? fit() : asked < 1 ? asked : Math.round(asked));

  function describe(scale, share) {
    const size = `${Math.round(100 * scale)}%`;
    if (!Number.isInteger(scale)) return `${size}: ${scale < 1 ? "reduced" : "smoothed"} preview`;
    if (share === 1) return `${size}: the photo's own pixels`;
    return share ? `${size}: own pixels, and a reduced preview where dimmed` : `${size}: reduced preview, not the photo's own pixels`;
  }

  function draw() {
    pending = false;
    const scale = scaleOf(zoom), unit = devicePixelRatio / scale;
    const x = Math.round(canvas.width / 2 - centre.x * scale), y = Math.round(canvas.height / 2 - centre.y * scale);
    const share = paint(canvas, scale, x, y, devicePixelRatio);
    view.setAttribute("viewBox", [-x, -y, canvas.width, canvas.height].map((length) => length / scale).join(" "));
    view.style.setProperty("--unit", unit);
    element("hatch-view").setAttribute("patternTransform", `rotate(45) scale(${unit})`);
    stage.classList.toggle("zoomed", zoom !== null);
    stage.classList.toggle("close", zoom !== null && scale >= 1);
    element("showing").value = describe(scale, share);
    element("showing").classList.toggle("preview", Number.isInteger(scale) && share < 1);
  }

  // Any point of the photo can come to the centre, even a corner.
  function look(asked, x = centre.x, y = centre.y) {
    zoom = asked === null ? null : clamp(asked, Math.min(fit(), 1), STEPS.at(-1));
    centre = zoom === null ? middle : { x: clamp(x, 0, whole.width), y: clamp(y, 0, whole.height) };
    if (!pending) requestAnimationFrame(draw);
    pending = true;
  }

  // The spot that was under `from` comes to lie under `to`; both are points of the window.
  function move(asked, from, to = from) {
    if (asked <= fit() && asked < (zoom ?? Infinity)) return look(null);
    const box = canvas.getBoundingClientRect();
    const before = devicePixelRatio / scaleOf(zoom), after = devicePixelRatio / scaleOf(Math.min(asked, STEPS.at(-1)));
    const shift = (axis, origin) => centre[axis] + (from[axis] - origin) * before - (to[axis] - origin) * after;
    look(asked, shift("x", box.x + box.width / 2), shift("y", box.y + box.height / 2));
  }

  const larger = () => STEPS.find((step) => step > 1.15 * scaleOf(zoom)) ?? STEPS.at(-1);
  const smaller = () => STEPS.findLast((step) => step < scaleOf(zoom) && step > fit()) ?? null;
  const toggle = (button, target) => button.setAttribute("aria-pressed", target.classList.toggle(button.id));
  element("zoom-in").onclick = () => look(larger());
  element("zoom-out").onclick = () => look(smaller());
  element("zoom-actual").onclick = () => look(1);
  element("zoom-fit").onclick = () => look(null);
  element("bare").onclick = () => toggle(element("bare"), stage);
  element("large").onclick = () => {
    toggle(element("large"), element("first"));
    element("viewer").scrollIntoView({ block: "nearest" });
  };

  const KEYS = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 1: "zoom-actual", 0: "zoom-fit", u: "bare", U: "bare" };
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  stage.onkeydown = element("buttons").onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in KEYS) {
      element(KEYS[event.key]).click();
    } else if (event.key in ARROWS && zoom !== null) {
      const [across, down] = ARROWS[event.key], step = (event.shiftKey ? 0.75 : 0.125) / scaleOf(zoom);
      look(zoom, centre.x + across * step * canvas.width, centre.y + down * step * canvas.height);
    } else {
      return;
    }
    event.preventDefault();
  };

  stage.ondblclick = (event) => move(larger(), event);
  stage.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    move((zoom ?? fit()) * Math.exp(-clamp(event.deltaY, -40, 40) / 100), event);
  }, { passive: false });

  const fingers = new Map();
  function grip() {
    const [one, other = one] = fingers.values();
    return { x: (one.x + other.x) / 2, y: (one.y + other.y) / 2, spread: Math.hypot(one.x - other.x, one.y - other.y) };
  }
  stage.onpointerdown = (event) => {
    if (event.button) return;
    stage.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, { x: event.x, y: event.y });
  };
  stage.onpointermove = (event) => {
    if (!fingers.has(event.pointerId)) return;
    const before = grip();
    fingers.set(event.pointerId, { x: event.x, y: event.y });
    const after = grip();
    move((zoom ?? fit()) * (before.spread && after.spread ? after.spread / before.spread : 1), before, after);
  };
  stage.onpointerup = stage.onpointercancel = (event) => fingers.delete(event.pointerId);
  // One finger scrolls the page past a fitted photo; two never do.
  stage.addEventListener("touchmove", (event) => event.touches.length > 1 && event.cancelable && event.preventDefault(), { passive: false });

  for (const button of document.querySelectorAll("[data-show]")) {
    button.onclick = () => {
      const [left, top, right, bottom] = numbers(button.dataset.show);
      const scale = 0.75 * fitting(right - left, bottom - top);
      look(scale < 0.8 ? scale : clamp(Math.floor(scale), 1, 8), (left + right) / 2, (top + bottom) / 2);
      stage.focus({ preventScroll: true });
      element("viewer").scrollIntoView();
    };
  }

  for (const box of document.querySelectorAll("[data-shows]")) {
    box.onchange = () => view.querySelector(`[data-layer="${box.dataset.shows}"]`).classList.toggle("off", !box.checked);
  }

  function resize() {
    const { width, height } = stage.getBoundingClientRect();
    if (!width) return; // Hidden for printing.
    [canvas.width, canvas.height] = [width, height].map((length) => Math.floor(Math.floor(length) * devicePixelRatio));
    for (const { style } of [canvas, view]) {
      [style.width, style.height] = [canvas.width, canvas.height].map((length) => `${length / devicePixelRatio}px`);
    }
    draw();
  }
  // The stage can keep its size while the window moves to a screen of another density.
  function followDensity() {
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", followDensity, { once: true });
    resize();
  }
  followDensity();
  new ResizeObserver(resize).observe(stage);
  element("stand-in").remove();
});
