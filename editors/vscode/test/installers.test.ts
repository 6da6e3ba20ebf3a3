import assert from "node:assert/strict";
import * as path from "node:path";
import { test } from "node:test";

import { causeIn, uvEnvironment } from "../src/server/installers";
import { onPath } from "../src/server/programs";

const PIP_SETTINGS = [
  String.raw`:env:.index-url='https://from-the-environment.invalid'`,
  String.raw`global.cert='C:\\new\\ca.pem'`,
  String.raw`global.extra-index-url='\nhttps://a.invalid\nhttps://b.invalid'`,
  String.raw`global.index-url='https://from-a-file.invalid'`,
  String.raw`global.timeout='60'`,
].join("\r\n");

void test("uv is given pip's settings, in pip's order of precedence", () => {
  assert.deepEqual(uvEnvironment({}, PIP_SETTINGS), {
    UV_NATIVE_TLS: "true",
    UV_SYSTEM_CERTS: "true",
    UV_DEFAULT_INDEX: "https://from-the-environment.invalid",
    UV_EXTRA_INDEX_URL: "https://a.invalid https://b.invalid",
    SSL_CERT_FILE: String.raw`C:\new\ca.pem`,
  });
});

void test("uv's own variables come first", () => {
  const env = uvEnvironment({ UV_INDEX_URL: "own", SSL_CERT_FILE: "own.pem" }, PIP_SETTINGS);

  assert.deepEqual(
    [env.UV_DEFAULT_INDEX, env.UV_INDEX_URL, env.SSL_CERT_FILE],
    [undefined, "own", "own.pem"],
  );
});

void test("the cause of a failure is the last error, else the first line", () => {
  assert.equal(causeIn("Collecting a\nERROR: first\nERROR: No space left.\n[notice] x"), "No space left");
  assert.equal(causeIn("error: Failed to fetch\n  Caused by: Connection refused\n"), "Connection refused");
  assert.equal(causeIn("  cause: Because a was not found and b needs a, b fails."), "a was not found");
  assert.equal(causeIn("\nensurepip is missing\nmore"), "ensurepip is missing");
});

void test("a relative entry of PATH is never searched", async () => {
  const folder = path.dirname(process.execPath);

  assert.equal(await onPath("node", folder), process.execPath);
  assert.equal(await onPath("node", path.relative(".", folder)), undefined);
});
