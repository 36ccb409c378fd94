"use strict";
const element = (id) => document.getElementById(id);
const view = element("view");
const whole = { width: view.viewBox.baseVal.width, height: view.viewBox.baseVal.height };
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
let zoom = 1;
let centre = { x: whole.width / 2, y: whole.height / 2 };

function look(newZoom, x, y) {
  zoom = clamp(newZoom, 1, 32);
  const width = whole.width / zoom, height = whole.height / zoom;
  centre = {
    x: clamp(x, width / 2, whole.width - width / 2),
    y: clamp(y, height / 2, whole.height - height / 2),
  };
  view.setAttribute("viewBox", `${centre.x - width / 2} ${centre.y - height / 2} ${width} ${height}`);
  view.classList.toggle("zoomed", zoom > 1);
  view.style.setProperty("--zoom", zoom);
  element("zoom-value").value = `${zoom.toFixed(1)}×`;
}

// Zoom while the point under the pointer stays where it is.
function zoomAt(event, factor) {
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(view.getScreenCTM().inverse());
  const shrink = zoom / clamp(zoom * factor, 1, 32);
  look(zoom * factor, point.x + (centre.x - point.x) * shrink, point.y + (centre.y - point.y) * shrink);
}

element("zoom-in").onclick = () => look(zoom * 1.5, centre.x, centre.y);
element("zoom-out").onclick = () => look(zoom / 1.5, centre.x, centre.y);
element("zoom-fit").onclick = () => look(1, 0, 0);
view.ondblclick = (event) => zoomAt(event, 2);
view.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoomAt(event, Math.exp(-clamp(event.deltaY, -40, 40) / 100));
}, { passive: false });
view.onpointerdown = (event) => view.setPointerCapture(event.pointerId);
view.onpointermove = (event) => {
  if (!view.hasPointerCapture(event.pointerId)) return;
  const scale = view.getScreenCTM().a;
  look(zoom, centre.x - event.movementX / scale, centre.y - event.movementY / scale);
};
for (const button of document.querySelectorAll("[data-box]")) {
  button.onclick = () => {
    const [left, top, right, bottom] = button.dataset.box.split(" ").map(Number);
    const fit = Math.min(whole.width / (right - left), whole.height / (bottom - top));
    look(0.7 * fit, (left + right) / 2, (top + bottom) / 2);
    element("controls").scrollIntoView();
  };
}

for (const box of document.querySelectorAll("[data-layer]")) {
  box.onchange = () => element(box.dataset.layer).classList.toggle("off", !box.checked);
}
element("opacity").oninput = (event) => view.style.setProperty("--opacity", event.target.value);

async function prepareThreshold() {
  const picture = new Image();
  picture.src = element("above").dataset.levels;
  await picture.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: picture.width, height: picture.height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(picture, 0, 0);
  const levels = context.getImageData(0, 0, canvas.width, canvas.height).data;
  const layer = context.createImageData(canvas.width, canvas.height);
  const colour = [86, 180, 233, 255];
  const slider = element("threshold");

  function draw() {
    const limit = 255 * slider.value;
    let above = 0;
    layer.data.fill(0);
    for (let at = 0; at < levels.length; at += 4) {
      if (levels[at] > limit) {
        layer.data.set(colour, at);
        above++;
      }
    }
    context.putImageData(layer, 0, 0);
    element("above").setAttribute("href", canvas.toDataURL());
    const percent = (400 * above / levels.length).toFixed(1);
    element("threshold-value").value = `${Number(slider.value).toFixed(2)} (${percent}% of the photo)`;
  }

  slider.oninput = () => {
    if (!element("show-above").checked) element("show-above").click();
    draw();
  };
  draw();
}
prepareThreshold();
