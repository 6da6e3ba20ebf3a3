;; definitions
(function_declaration) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner))) @method
(type_spec) @class
(source_file (_ [(const_spec) (var_spec)] @variable))

;; details
(import_spec name: (_)? @alias path: (_) @module)
(type_spec type: (struct_type (field_declaration_list (field_declaration !name type: (_) @base))))
(type_spec type: (interface_type (type_elem) @base))
(comment) @comment

;; calls
(call_expression function: (_) @callee)
[(function_declaration) (method_declaration) (func_literal)] @scope
(parameter_declaration name: (_) @binding type: (_) @type)
(var_spec name: (_) @binding type: (_)? @type)
(short_var_declaration
  left: (expression_list . (_) @binding .)
  right: (expression_list [(composite_literal type: (_) @type) (unary_expression (composite_literal type: (_) @type))]))
(short_var_declaration left: (expression_list (_) @binding))
(range_clause left: (_) @binding)
(type_switch_statement alias: (_) @binding)
