// Writes the package's page. VS Code and the stores show only pictures that are on the web.
import { readFileSync, writeFileSync } from "node:fs";
import { env } from "node:process";

const PICTURE = /(!\[.*\])\(\.\.\/\.\.\/(\S+)\)\n\n/g;

const page = readFileSync("README.md", "utf8").replace(PICTURE, (_, text, path) =>
  env.RAW_FILES_URL ? `${text}(${env.RAW_FILES_URL}/${path})\n\n` : "",
);
writeFileSync("dist/README.md", page);
