;; definitions
(function_declaration) @function
(assignment_statement
  (variable_list . name: (_) @name .) (expression_list . value: (function_definition) @value .)) @function
(field name: (identifier) @name value: (function_definition) @value) @method
(chunk (variable_declaration
  (assignment_statement (variable_list . name: (_) @name .) (expression_list . value: (table_constructor))) @variable))

;; details
(assignment_statement
  (variable_list . name: (identifier) @alias)
  (expression_list . value: (function_call name: (identifier) @_require arguments: (arguments (string) @module)))
  (#eq? @_require "require"))
(chunk (return_statement (expression_list (identifier) @imported)) @export)
(comment) @comment

;; calls
(function_call name: (_) @callee)
[(function_declaration) (function_definition)] @scope
(parameters name: (_) @binding)
(variable_declaration [(variable_list) @binding (assignment_statement (variable_list) @binding)])
(for_generic_clause (variable_list) @binding)
(function_declaration "local" name: (identifier) @local)
(variable_declaration (assignment_statement
  (variable_list . name: (identifier) @local .) (expression_list . value: (function_definition) .)))
