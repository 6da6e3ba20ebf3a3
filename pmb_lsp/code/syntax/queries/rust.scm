;; definitions
[(function_item) (function_signature_item) (macro_definition)] @function
[(struct_item) (enum_item) (union_item) (trait_item) (type_item)] @class
(mod_item body: (_)) @namespace
(impl_item type: (_) @name) @qualifier
[(const_item) (static_item)] @variable

;; details
(use_declaration argument: (_) @paths)
(impl_item trait: (_) @base type: (_) @of)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))
(attribute_item (attribute) @decorator)
[(line_comment) (block_comment)] @comment

;; calls
(call_expression function: (_) @callee)
[(function_item) (closure_expression)] @scope
(parameter pattern: (_) @binding type: (_) @type)
(let_declaration pattern: (_) @binding type: (_)? @type)
(let_declaration pattern: (_) @binding value: (struct_expression name: (_) @type))
(let_declaration
  pattern: (_) @binding
  value: (call_expression function: (scoped_identifier path: (_) @type name: (_) @_new))
  (#eq? @_new "new"))
(closure_parameters (identifier) @binding)
(for_expression pattern: (_) @binding)
(let_condition pattern: (_) @binding)
(match_arm pattern: (_) @binding)
