// Reads each SDL file with Akash's own library, and prints one line of JSON for it: null if the library refuses it.
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import process from "node:process";
import { generateManifest, generateManifestVersion, manifestToSortedJSON, yaml } from "@akashnetwork/chain-sdk";

const withBigInts = (_, value) => (typeof value === "bigint" ? value.toString() : value);

async function read(text) {
  try {
    const { ok, value } = generateManifest(yaml.raw(text));
    if (!ok) return null;
    return {
      version: Buffer.from(await generateManifestVersion(value.groups)).toString("hex"),
      manifest: JSON.parse(manifestToSortedJSON(value.groups)),
      groups: JSON.parse(manifestToSortedJSON(value.groupSpecs)),
      objects: { groups: value.groups, groupSpecs: value.groupSpecs },
    };
  } catch {
    return null;
  }
}

for (const path of process.argv.slice(2)) {
  process.stdout.write(`${JSON.stringify(await read(readFileSync(path, "utf8")), withBigInts)}\n`);
}
