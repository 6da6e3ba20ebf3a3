;; definitions
[(abstract_class_declaration) (interface_declaration) (enum_declaration) (type_alias_declaration)] @class
(internal_module) @namespace
(abstract_method_signature) @method
(interface_body (method_signature) @method)
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)] @value) @method

;; details
(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)

;; calls
(required_parameter pattern: (_) @binding type: (type_annotation (_) @type)?)
(optional_parameter pattern: (_) @binding type: (type_annotation (_) @type)?)
(variable_declarator name: (_) @binding type: (type_annotation (_) @type))
(public_field_definition name: (_) @field type: (type_annotation (_) @type))
(public_field_definition name: (_) @field value: (new_expression constructor: (_) @type))
(required_parameter (accessibility_modifier) pattern: (_) @field type: (type_annotation (_) @type))
