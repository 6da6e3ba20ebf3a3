;; definitions
[(method_declaration) (constructor_declaration)] @method
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration) (annotation_type_declaration)] @class
(field_declaration declarator: (variable_declarator name: (_) @name)) @variable

;; details
(import_declaration (scoped_identifier scope: (_) @module name: (_) @imported) .)
(import_declaration (scoped_identifier) @module (asterisk) @imported)
(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))
(_ (modifiers [(annotation) (marker_annotation)] @decorator) body: (_))
[(line_comment) (block_comment)] @comment

;; calls
(method_invocation object: (_)? @receiver name: (_) @callee)
(object_creation_expression type: (_) @constructed)
(explicit_constructor_invocation constructor: (super) @callee)
[(method_declaration) (constructor_declaration) (lambda_expression) (class_body)] @scope
(object_creation_expression (class_body) @scope @new_self)
(formal_parameter type: (_) @type name: (_) @binding)
(enhanced_for_statement type: (_) @type name: (_) @binding)
(local_variable_declaration type: (_) @type declarator: (_ name: (_) @binding))
(field_declaration type: (_) @type declarator: (_ name: (_) @binding))
(field_declaration type: (_) @type declarator: (_ name: (_) @field))
(lambda_expression parameters: [(identifier) (inferred_parameters)] @binding)
