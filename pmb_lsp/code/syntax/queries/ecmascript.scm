; What JavaScript, TypeScript and TSX share.

;; definitions
[(function_declaration) (generator_function_declaration)] @function
(class_declaration) @class
(method_definition) @method
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)] @value) @function
(variable_declarator name: (identifier) @name value: (class) @value) @class
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)] @value) @method
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name)
  right: [(arrow_function) (function_expression)] @value
  (#match? @_exports "^(module.)?exports$")) @function
(program (_ (variable_declarator name: (identifier) @name) @variable))
(program (export_statement (_ (variable_declarator name: (identifier) @name) @variable)))

;; details
(import_statement . source: (_) @module)
(import_statement (import_clause (identifier) @alias @default) source: (_) @module)
(import_statement (import_clause (namespace_import (_) @alias)) source: (_) @module)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @imported alias: (_)? @alias))) source: (_) @module)
(variable_declarator
  name: [
    (identifier) @alias
    (object_pattern [
      (shorthand_property_identifier_pattern) @imported
      (pair_pattern key: (_) @imported value: (identifier) @alias)])]
  value: (call_expression function: (identifier) @_require arguments: (arguments (string) @module))
  (#eq? @_require "require"))
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_)? @alias)) source: (_) @module) @export
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_) @alias)) !source) @export
(export_statement "*" @imported source: (_) @module) @export
(export_statement (namespace_export (_) @alias) source: (_) @module) @export
(export_statement "default" @alias [declaration: (_ name: (_) @imported) value: (identifier) @imported]) @export
(decorator) @decorator
(comment) @comment

;; calls
(call_expression function: (_) @callee)
(new_expression constructor: (_) @constructed)
(decorator [(identifier) (member_expression)] @callee) @decorator
[(function_declaration) (generator_function_declaration) (arrow_function) (method_definition)] @scope
[(function_expression) (generator_function) (object)] @scope @new_self
(variable_declarator name: (_) @binding value: (new_expression constructor: (_) @type))
(variable_declarator name: (_) @binding)
(arrow_function parameter: (_) @binding)
(catch_clause parameter: (_) @binding)
(for_in_statement left: (_) @binding)
(import_clause) @binding
(function_declaration name: (_) @hoisted)
(generator_function_declaration name: (_) @hoisted)
(variable_declarator name: (identifier) @hoisted value: [(arrow_function) (function_expression)])
