// The raw probability's controls.
element("opacity").oninput = (event) => element("view").style.setProperty("--opacity", event.target.value);

element("explore").addEventListener("toggle", async () => {
  const picture = await load(element("above").dataset.levels);
  const canvas = Object.assign(document.createElement("canvas"), { width: picture.width, height: picture.height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(picture, 0, 0);
  const levels = context.getImageData(0, 0, canvas.width, canvas.height).data;
  const layer = context.createImageData(canvas.width, canvas.height);
  const colour = [0, 212, 154, 255];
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
}, { once: true });
