// Shows the picture and the message that Python sends, and reports what is clicked.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function render({ model, el }) {
  const modes = model.get("_modes").map((mode) => {
    const onclick = () => {
      model.set("mode", mode);
      model.save_changes();
    };
    return element("button", { onclick }, mode);
  });
  const clear = element("button", { onclick: () => model.send({ clear: true }) }, "Clear");
  const picture = element("div", { className: "pgm-picture" });
  const message = element("div", { className: "pgm-message", role: "status" });
  el.classList.add("pgm-widget");
  el.append(element("div", { className: "pgm-modes" }, ...modes, clear), picture, message);

  function showPicture() {
    const focused = picture.querySelector(":focus")?.dataset.link;
    picture.innerHTML = model.get("svg");
    for (const anchor of picture.querySelectorAll("a")) {
      const link = anchor.getAttribute("xlink:href").slice(1);
      anchor.removeAttribute("xlink:href");
      anchor.dataset.link = link;
      anchor.onclick = () => model.send({ link });
      // A bar has three cells with one link, and the keyboard stops at the first.
      if (picture.querySelector(`[data-link="${link}"]`) !== anchor) continue;
      anchor.setAttribute("role", "button");
      anchor.setAttribute("tabindex", "0");
      anchor.onkeydown = (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        event.stopPropagation();
        anchor.onclick();
      };
      if (link === focused) anchor.focus({ preventScroll: true });
    }
  }

  function showRest() {
    message.textContent = model.get("message");
    message.classList.toggle("pgm-refusal", model.get("_is_refusal"));
    for (const button of modes) {
      button.setAttribute("aria-pressed", button.textContent === model.get("mode"));
    }
  }

  model.on("change:svg", showPicture);
  for (const name of ["message", "mode", "_is_refusal"]) model.on(`change:${name}`, showRest);
  showPicture();
  showRest();
}

export default { render };
