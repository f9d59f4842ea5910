import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: [".venv", "generated"] },
  js.configs.recommended,
  ...typescript.configs.strictTypeChecked.map((config) => ({ ...config, files: ["*.ts"] })),
  { files: ["*.ts"], languageOptions: { parserOptions: { projectService: true } } },
];
