import { render } from "preact";
import { App } from "./views/App";

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  const search = document.querySelector<HTMLElement>("input[type=search]");
  if (event.key !== "/" || isTyping || !search) return;
  event.preventDefault();
  search.focus();
});

document.body.replaceChildren();
render(<App />, document.body);
