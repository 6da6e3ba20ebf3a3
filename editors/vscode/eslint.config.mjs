import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "*.mjs"] },
  js.configs.recommended,
  typescript.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      // A caller names the type of the server's answer.
      "@typescript-eslint/no-unnecessary-type-parameters": "off",
      // VS Code's API declares Disposable and TreeItem as classes, and takes any object of their shape.
      "@typescript-eslint/no-unsafe-class-instance-assignment": "off",
      "no-restricted-syntax": [
        "error",
        { selector: "Identifier[name=/Sync$/]", message: "This would block every extension in the window." },
      ],
    },
  },
);
