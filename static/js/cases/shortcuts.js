// A link with a data-key is followed when that key is pressed.
import { onKey } from "../keys.js";

onKey((key) => {
  const link = document.querySelector(`a[data-key="${CSS.escape(key)}"]`);
  if (link?.checkVisibility()) link.click();
});
