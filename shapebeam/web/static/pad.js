// The square in which a query is drawn, and in which an uploaded picture is shown.

export function drawingPad(canvas, onDrawn) {
  const pen = canvas.getContext("2d");
  let stroke = null;
  let holdsPicture = false;
  const place = (event) => [event.offsetX, event.offsetY].map((value) => value * canvas.width / canvas.clientWidth);

  function clear() {
    pen.fillStyle = "white";
    pen.fillRect(0, 0, canvas.width, canvas.height);
    holdsPicture = false;
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (holdsPicture) clear();
    canvas.setPointerCapture(event.pointerId);
    stroke = new Path2D();
    stroke.moveTo(...place(event));
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!stroke) return;
    stroke.lineTo(...place(event));
    Object.assign(pen, { lineWidth: 4, lineJoin: "round", lineCap: "round", strokeStyle: "black" });
    pen.stroke(stroke);
  });
  // Each stroke is closed and filled, so an outline need not meet itself.
  canvas.addEventListener("pointerup", () => {
    if (!stroke) return;
    pen.fillStyle = "black";
    pen.fill(stroke);
    stroke = null;
    canvas.toBlob(onDrawn);
  });

  async function show(file) {
    clear();
    // The server reads formats that browsers do not, and those just get no preview.
    const picture = await createImageBitmap(file).catch(() => null);
    if (!picture) return;
    const scale = canvas.width / Math.max(picture.width, picture.height);
    const [width, height] = [picture.width * scale, picture.height * scale];
    pen.drawImage(picture, (canvas.width - width) / 2, (canvas.height - height) / 2, width, height);
    holdsPicture = true;
  }

  clear();
  return { clear, show };
}
