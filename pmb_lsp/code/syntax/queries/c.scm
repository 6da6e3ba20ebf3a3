;; definitions
(function_definition declarator: (_) @declarator) @function
[(struct_specifier name: (_) body: (_)) (union_specifier name: (_) body: (_)) (enum_specifier name: (_) body: (_))] @class
(type_definition type: (_ !name) declarator: (type_identifier) @name) @class
[(preproc_def value: (_)) (preproc_function_def)] @variable

;; details
(preproc_include path: (_) @module)
(comment) @comment

;; calls
(call_expression function: (_) @callee)
(function_definition) @scope
(parameter_declaration type: (_) @type declarator: (_) @binding)
(compound_statement (declaration type: (_) @type declarator: (_) @binding))
