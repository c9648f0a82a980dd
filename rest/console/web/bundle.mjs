// @ts-check
// Writes the files that the binary embeds, and the checksums by which a Go test tells that they are up to date.
import { build } from "esbuild";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const notices = ["preact", "@preact/signals", "@preact/signals-core"].map(
  (name) => `/*! This file includes ${name}.\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}*/`,
);

await build({
  entryPoints: [
    { in: "src/main.tsx", out: "console" },
    { in: "src/style/main.css", out: "console" },
    { in: "src/index.html", out: "index" },
    { in: "src/icon.svg", out: "icon" },
  ],
  loader: { ".html": "copy", ".svg": "copy" },
  outdir: "../page",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox124", "safari17.5"],
  banner: { js: notices.join("\n") },
});

/** @param {string} folder */
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.name.startsWith("."))
    .map((entry) => join(entry.parentPath, entry.name));

const files = ["bundle.mjs", "package-lock.json", "tsconfig.json", ...filesIn("src"), ...filesIn("../page")].sort();
writeFileSync("bundle.sha256", files.map((file) => `${createHash("sha256").update(readFileSync(file)).digest("hex")}  ${file}\n`).join(""));
