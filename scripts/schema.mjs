// Writes pions.schema.json from the schema that validates the configuration.
import { writeFileSync } from "node:fs";
import { toJsonSchema } from "@valibot/to-json-schema";
import { Settings } from "../src/config/settings.ts";

export const settingsSchema = () => ({ title: "Pions configuration", ...toJsonSchema(Settings) });

if (import.meta.main)
  writeFileSync(new URL("../pions.schema.json", import.meta.url), `${JSON.stringify(settingsSchema(), null, 2)}\n`);
