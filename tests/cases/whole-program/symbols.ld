EXTERN(for_script)
script_alias = for_script;
