;; definitions
(class_specifier name: (_) body: (_)) @class

;; details
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(attribute_declaration (attribute) @decorator)
(namespace_definition name: (_) @namespace_name)

;; calls
(new_expression type: (_) @constructed)
(lambda_expression) @scope
(for_range_loop type: (_) @type declarator: (_) @binding)
(compound_statement (declaration type: (_) @constructed declarator: (init_declarator value: (argument_list))))
