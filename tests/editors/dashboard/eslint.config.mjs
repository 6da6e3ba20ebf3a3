import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-undef": "off", // tsc knows the browser's names
      "no-restricted-syntax": [
        "error",
        { selector: "Identifier[name=/^(inner|outer|insertAdjacent)HTML$/]", message: "Text must stay text." },
      ],
    },
  },
];
